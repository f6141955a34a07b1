"""Speed of fits and queries, each as a ratio of two times from one run."""

#: The module and function that give each part's Markdown.
PARTS = {
    "effort": "effort:costs",
    "cores": "fits:cores",
    "extras": "fits:extras",
    "quantiles": "queries:quantiles",
    "one-row": "queries:one_row",
}
