"""Input through queues, and the threads that fill them."""
