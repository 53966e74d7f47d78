import { render } from 'preact';
import { followLinks } from './address.js';
import { App } from './app.js';
import { signInFromLink } from './sign-in.js';
import { restoreTheme } from './theme.js';
import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/shell.css';
import './styles/parts.css';
import './styles/overview.css';
import './styles/run.css';
import './styles/session.css';
import './styles/insights.css';

restoreTheme();
followLinks();
// A link that is pasted into an open tab changes only the fragment, which loads nothing.
addEventListener('hashchange', async () => (await signInFromLink()) && location.reload());
await signInFromLink();
render(<App />, document.body);
