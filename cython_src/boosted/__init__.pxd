"""The stages of mil, wmil and iwmil. Equation numbers are those of Dou, Qin and Tu's paper."""
