"""From input files to a verified plan: one module for each kind of target."""
