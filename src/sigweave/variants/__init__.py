"""Reading variant files into one table of normalised mutations and a ledger of excluded alleles."""
