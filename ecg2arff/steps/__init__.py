"""What is fitted before a classifier: heads, selection and SMOTE."""
