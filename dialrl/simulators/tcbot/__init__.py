"""TC-Bot's movie-booking task (Li et al., 2016, 2017), at the level of dialogue acts."""
