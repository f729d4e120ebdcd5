"""A form's submissions taken together: filtered, sorted, summarized, and written as a workbook."""
