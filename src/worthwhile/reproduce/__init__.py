"""The dissertation's tables and figures, made again through the public interface."""
