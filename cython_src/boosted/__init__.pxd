"""The stages of mil, wmil and iwmil."""
