// Return the page as HTML that needs no script. The scripts in visit/ have been in the page since it began to load.
() => window[Symbol.for("gleanery")].freeze()
