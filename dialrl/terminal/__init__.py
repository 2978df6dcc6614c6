"""What people type and see: arguments, messages, live displays and signals."""
