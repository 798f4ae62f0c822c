# The templates are installed under $(pkgdatadir).
