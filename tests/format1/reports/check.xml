<?xml version="1.0" encoding="utf-8"?>
<testsuites name="unsupcheck">
  <testsuite name="subject.py" tests="1" failures="0" errors="0" skipped="0" time="2.826">
    <testcase classname="unsupcheck.silhouette" name="silhouette.matches-definition" time="0" />
  </testsuite>
</testsuites>
