"""What both estimators are made of: their options, their fits and searches, and their report."""
