"""Quality of the predicted distributions on held-out rows, and the time to fit."""
