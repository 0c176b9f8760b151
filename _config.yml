title: vimenc
author: The vimenc authors
copyright: "2027"

# vimenc_core.publish.sphinx runs the notebooks through papermill, once per subject.
execute:
  execute_notebooks: "off"

bibtex_bibfiles: [book/references.bib]

# No linkify or substitutions: names in a user's data must stay plain text.
parse:
  myst_enable_extensions: [dollarmath]

sphinx:
  extra_extensions:
    - sphinx.ext.autodoc
    - sphinx.ext.napoleon
    - vimenc_core.publish.sphinx
  recursive_update: true
  config:
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    autodoc_preserve_defaults: true
    napoleon_use_ivar: true
    strip_signature_backslash: true # Without it, `coef_` is shown as `coef`.
    nitpick_ignore_regex: [["py:.*", ".*"]] # Types in docstrings are descriptions, not links.
    default_role: code
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    templates_path: [book/_templates]
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_js_files: [book.js]
    html_copy_source: false # Each page offers its notebook in the form that Jupyter shows.
    html_additional_pages:
      search: search.html
    html_sidebars:
      "**": [navbar-logo.html, search-button-field.html, chapters.html]
    html_context:
      default_mode: auto
      search_language_stop_words: "[]" # The theme loads this part of Sphinx's search, though ours replaces it.
    html_theme_options:
      navbar_persistent: []
      use_download_button: false
    myst_heading_anchors: 2
    nb_render_markdown_format: myst
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    smartquotes: false
