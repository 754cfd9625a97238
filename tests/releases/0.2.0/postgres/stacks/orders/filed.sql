SELECT '${var.table}', '${!var.table}';
