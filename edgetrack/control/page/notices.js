// One line at the foot of the window. A fault stays until it ends, and what an action says goes by itself.
const NOTICE_MS = 10000;

const element = document.querySelector("#notice");
let fault = "";
let timer;

function show(text, kind) {
  element.textContent = text && `${text[0].toUpperCase()}${text.slice(1)}.`;
  element.className = kind;
}

export function showNotice(text, kind = "note") {
  clearTimeout(timer);
  timer = text ? setTimeout(showNotice, NOTICE_MS, "") : undefined;
  show(text || fault, text ? kind : "error");
}

export function showFault(text) {
  if (text === fault) return;
  fault = text;
  if (text || !timer) showNotice("");
}

export async function runAction(action) {
  showNotice("");
  try {
    await action();
  } catch (error) {
    showNotice(error.message, "error");
  }
}
