"""The stages of Online Gra-MIL."""
