"""From tasks to a program: their order, their groups, the interleaving of calls, and where each row lies."""
