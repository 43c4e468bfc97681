"""A screen that fills the terminal, and so can open help, a search and the palette over itself."""

from ..views.keys import help_lines
from ..views.lines import page
from .base import BaseScreen
from .dialogs import Palette, Prompt, Viewer


class FullScreen(BaseScreen):
    query_text = ""

    def action_help(self) -> None:
        shortcuts = self.shortcuts()
        self.app.push_screen(
            Viewer("Keys", lambda width, _: page(help_lines(self.ABOUT, shortcuts, width)))
        )

    def apply_search(self) -> None:
        """Narrow the table to the lines that hold `query_text`."""
        raise NotImplementedError

    def action_search(self) -> None:
        def typed(text: object) -> None:
            self.query_text = text.strip().lower() if isinstance(text, str) else ""
            self.apply_search()
            self.redraw()

        self.app.push_screen(Prompt("Show only lines that hold:", self.query_text, typed), typed)

    def action_palette(self) -> None:
        async def chosen(action: object) -> None:
            if isinstance(action, str):
                await self.app.run_action(action, self)

        self.app.push_screen(Palette([each for each in self.shortcuts() if each.works_now]), chosen)
