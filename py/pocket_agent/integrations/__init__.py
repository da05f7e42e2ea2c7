"""Optional extras on other engines. Each knows only the library's public names."""
