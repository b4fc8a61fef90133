"""What passes change the IR with: the editor, the guard, the search and the rules."""
