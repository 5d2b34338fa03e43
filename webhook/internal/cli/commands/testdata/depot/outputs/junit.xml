<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="stile apply" tests="5" failures="1" errors="0" skipped="1">
  <testsuite name="Pod default/stray" tests="1" failures="1" errors="0" skipped="0">
    <testcase name="registries/known" classname="Pod default/stray" file="resources.yaml" line="1">
      <failure message="validation error: Use the depot&#39;s registry. rule known failed at path /spec/containers/1/image/">resources.yaml:10:5: /spec/containers/1/image: found &#34;elsewhere.example:5000/&lt;proxy&gt;:2&#34;, expected depot.example/*</failure>
    </testcase>
  </testsuite>
  <testsuite name="Pod default/trial" tests="1" failures="0" errors="0" skipped="1">
    <testcase name="registries/known" classname="Pod default/trial" file="resources.yaml" line="12">
      <skipped message="preconditions not met"></skipped>
    </testcase>
  </testsuite>
  <testsuite name="Namespace bakery" tests="3" failures="0" errors="0" skipped="0">
    <testcase name="tenants/label" classname="Namespace bakery" file="resources.yaml" line="21"></testcase>
    <testcase name="tenants/pull-secret" classname="Namespace bakery" file="resources.yaml" line="21"></testcase>
    <testcase name="tenants/enrol" classname="Namespace bakery" file="resources.yaml" line="21"></testcase>
  </testsuite>
</testsuites>
