"""What an exchange does on one rank: published copies, publishing, refreshing θ^ex, and the traffic that it makes."""
