"""One request becomes merged code. Git, the launchers and the checks are real, and a script plays the model."""
