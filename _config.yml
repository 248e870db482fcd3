title: Out-of-distribution detection, checked
author: the oodlib developers
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, .venv, runs, results, oodlib, tests, tools, "**.ipynb_checkpoints"]

execute:
  execute_notebooks: auto  # for `jupyter-book build .`; `oodlib build` runs them itself
  timeout: -1
  stderr_output: remove  # progress bars

bibtex_bibfiles: [book/references.bib]

# The pages' notebooks install from this address, and on GitHub they get an "Open in Colab" link.
repository:
  url: ""

html:
  use_repository_button: false

launch_buttons:
  binderhub_url: ""

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - sphinx.ext.viewcode
    - oodlib.publishing.extension
  config:
    autodoc_member_order: bysource
    autodoc_preserve_defaults: true
    autodoc_typehints: none
    bibtex_reference_style: author_year
    default_role: code
    html_context: {default_mode: auto}  # follow the system's theme
    html_css_files: [book.css]
    html_js_files: [[book.js, {defer: defer}], [search.js, {defer: defer}]]
    html_static_path: [book/_static]
    html_theme_options:
      logo: {text: "OOD detection, checked"}
      navbar_persistent: []  # the sidebar has a search box already
      navigation_with_keys: false
    myst_heading_anchors: 2
    napoleon_numpy_docstring: false  # or a docstring is read twice, and loses the words before a colon
    napoleon_use_ivar: true
    nb_code_prompt_hide: Hide the code
    nb_code_prompt_show: Show the code
    nb_execution_raise_on_error: true
