# The simulator's own rules: PyDial's HDC policy, or TC-Bot's rule agent.
name: handcrafted
