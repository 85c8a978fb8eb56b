"""What any module may need: errors, settings, argument checks, files, memory and threads."""
