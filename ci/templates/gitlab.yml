# The gate as a GitLab job. Include it from .gitlab-ci.yml in a checkout of adjudge.
adjudge:
  image: condaforge/miniforge3
  timeout: 1h
  variables:
    # GitLab caches only what lies inside the project folder.
    ADJUDGE_CACHE: $CI_PROJECT_DIR/.cache/adjudge
  cache:
    key:
      files: [environment.yml]
    paths: [.cache/adjudge/ccache, .cache/adjudge/ptx]
  script:
    - ci/gate --out out
  artifacts:
    when: always
    expose_as: adjudge report
    paths: [out/]
    reports:
      junit: out/junit.xml
