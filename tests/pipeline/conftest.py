from service_support import board, receiver, systemd  # noqa: F401
