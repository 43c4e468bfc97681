"""What `import circuit_review` offers. The command line and the console do their work through it too."""
