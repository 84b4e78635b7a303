"""From a Canvas or Moodle download to the gradebook."""
