"""A fresh folder for each trial, with tools to work in it and checks on what is left there."""
