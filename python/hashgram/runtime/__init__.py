"""What any long job needs: threads, safe output, progress bars and optional packages."""
