"""`--as pairs`: stand-alone questions with their answers, for a training set."""
