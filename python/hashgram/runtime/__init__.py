"""What any long job needs: threads, safe output, progress and optional packages."""
