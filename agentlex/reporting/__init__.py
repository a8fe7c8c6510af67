"""The report, and the public API of the hook `agentlex_report_sections`."""

lazy from agentlex.reporting.blocks import Block, Code, Folded, Paragraph, Plot, Table, WordSearch
lazy from agentlex.reporting.study import Section, Study

__all__ = [
    "Block",
    "Code",
    "Folded",
    "Paragraph",
    "Plot",
    "Section",
    "Study",
    "Table",
    "WordSearch",
]
