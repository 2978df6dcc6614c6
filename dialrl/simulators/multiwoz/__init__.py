"""MultiWOZ as ConvLab-3 simulates it (Zhu et al., 2022), at the level of dialogue acts."""
