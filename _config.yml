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
    - vimenc_core.publish.sphinx
  recursive_update: true
  config:
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    default_role: code
    bibtex_reference_style: author_year
    bibtex_default_style: plain
    html_static_path: [book/_static]
    html_css_files: [book.css]
    html_context:
      default_mode: auto
    html_show_search_summary: false # It fetches pages, which file:// forbids.
    html_theme_options:
      navbar_persistent: []
    myst_heading_anchors: 2
    nb_render_markdown_format: myst
    smartquotes: false
