nmae: top-level
steps: []
concurrency: 0
