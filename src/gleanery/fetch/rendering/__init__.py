"""The parts of a rendering: the tab, its network, its actions and the scripts that run in it."""
