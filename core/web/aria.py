"""The sets of ARIA roles (`Element.role`) and page regions (`Element.region`) that several modules share."""

TEXT_FIELD_ROLES = ("textbox", "searchbox", "combobox")
"""Controls that may take any text."""
FIELD_ROLES = (*TEXT_FIELD_ROLES, "spinbutton")
"""Controls that are typed into."""
VALUE_ROLES = (*FIELD_ROLES, "slider")
"""Controls that hold a value, whether it is typed or dragged."""
TOGGLE_ROLES = ("checkbox", "radio", "switch")
"""Form controls that are on or off."""
CHECKABLE_ROLES = (*TOGGLE_ROLES, "menuitemcheckbox", "menuitemradio")
"""Controls that are on or off, in a form or in a menu."""
PLAIN_MENU_ENTRY_ROLES = ("option", "menuitem")
"""Entries of a menu or list box that are chosen, not checked."""
MENU_ENTRY_ROLES = (*PLAIN_MENU_ENTRY_ROLES, "menuitemradio", "menuitemcheckbox")
"""All the entries of a menu or list box."""

NAVIGATION_REGIONS = ("nav", "header", "footer")
"""The site's own menus, which surround a page's content."""
IGNORED_REGIONS = ("footer", "advert")
"""Regions whose text is never evidence of what a run did."""
