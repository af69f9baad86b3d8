"""The JSON API: one module for each group of routes.

FastAPI derives an operation id from a route's `name`, so released routes set it explicitly.
"""
