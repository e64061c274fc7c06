return require "tidemark.plan"
