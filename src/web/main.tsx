import {render} from 'preact';

import {loadSession} from './api/session';
import {App} from './shell/app';
import {followLinks} from './shell/location';
import {applyTheme} from './shell/theme';

applyTheme();
followLinks();
void loadSession();
const root = document.getElementById('app');
if (root) render(<App />, root);
