# Your own CSV, TSV, Parquet or Excel file.
_target_: rai_cli.datasets.table.load
path: null
label: null
features: null  # such as [age,income]. Default: every column but the label, the weight and identifiers
drop: []  # columns not to learn from; groups may still use them
keep: []  # columns to learn from although they look like identifiers or give away the label
weight: null  # a column of row weights
test_path: null  # a file of test rows, in place of a random split
test_size: 0.2
audit: null  # the folder of an audit of this file: the rows that it searched are no test rows
sheet: null  # of a workbook. Default: the one with the label column
encoding: null  # such as cp1252. Default: UTF-8
decimal: null  # point or comma, where the file does not show which
dates: null  # day-first or month-first, likewise
categories: []  # columns to take as text, exactly as it is spelled
numbers: []  # columns to take as numbers, even with leading zeros
missing: []  # more words for a missing value, such as [Exempt]
columns: []  # the names of the columns, if the file has no header
separator: null  # a mark, or tab or space. Default: one of , ; tab |
first_year: null  # of the hundred that two-digit years lie in
