
# A teardown needs this, or a path such as {{job.scratch}}/data could have lost its beginning.
tm_is_prepared() {
  [[ $tm_status == *'step prepare 0 '* ]]
}

# tm_check_image PATH SIZE MODIFIED makes sure that the digest in the results is this file's.
tm_check_image() {
  [[ $(stat -L -c '%s %Y' "$1") == "$2 $3" ]] ||
    tm_fail stage "$1 has changed since the run began, or this node cannot see it"
}
