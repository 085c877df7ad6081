"""The parts of the step that brings in a database of the Ruby gem duly_noted."""
