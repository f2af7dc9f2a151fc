"""From labelled dialogues to the lessons that the models are trained on."""
