"""A system: one embedder with everything that was fitted to it, kept in a folder."""

from embinv.system.loaded import System

__all__ = ["System"]
