// The words that people put before a sensitive value. To add a language, add a row.
import { escapeRegExp, toByteString } from './chars.js';

const COLUMNS = ['password', 'secret', 'phone', 'nationalId', 'card', 'link'] as const;
export type LabelKind = (typeof COLUMNS)[number];

/** Columns are as above, with `|` between them. A `link` joins a label to its value, as "is" does. */
const LANGUAGES = {
  English: `password, passphrase, passcode, passwd, requirepass | key, token, secret, credential, credentials, apikey |
    phone, phones, telephone, cellphone, mobilephone, tel, mobile, cell, fax, whatsapp, whats app, sms, hotline, landline,
    msisdn | ssn, ssns, ss#, ss #, social security, tax id, taxid, taxpayer id, tin, itin, national id, national identity,
    national insurance, nino, social insurance, id card, identity card, identity number, id number, passport, nhs number, nric,
    driver's license, drivers license, driving licence, tax file number, aadhaar, aadhar, pan card, pan number, cnic, nid |
    card, cards, creditcard, debitcard, cc, ccn, pan, visa, mastercard, amex, maestro, discover, diners, jcb | is, was`,
  Chinese: `密码, 密碼, 口令 | 密钥, 密鑰, 秘钥, 金鑰, 令牌 | 电话, 電話, 手机, 手機, 联系方式, 致电 |
    身份证, 身份證, 身分證, 证件号, 护照, 護照 | 卡号, 卡號, 信用卡, 银行卡 | 是, 为, 為, 改为, 改成`,
  Hindi: 'पासवर्ड, कूटशब्द | कुंजी, टोकन | फ़ोन, फोन, मोबाइल, दूरभाष | आधार, पैन, पासपोर्ट | कार्ड | है',
  Spanish: `contraseña, contrasena, clave de acceso | clave, secreto | teléfono, telefono, móvil, movil, celular, llámame |
    dni, nie, nif, curp, cédula, cedula, rut, pasaporte, seguridad social, documento de identidad | tarjeta | es`,
  Arabic: `كلمة المرور, كلمة السر, كلمة مرور, الرقم السري | مفتاح | هاتف, جوال, موبايل, تليفون |
    الهوية, هوية, الرقم القومي, الرقم الوطني, جواز | بطاقة | هي, هو`,
  French: `mot de passe, mdp | clé, jeton | téléphone, tél, portable, appelez-moi |
    sécurité sociale, nir, carte d'identité, passeport, numéro fiscal | carte | est`,
  Bengali: 'পাসওয়ার্ড | টোকেন | ফোন, মোবাইল | পরিচয়পত্র, এনআইডি, পাসপোর্ট | কার্ড | হল, হলো',
  Portuguese: 'senha, palavra-passe | chave, segredo | telefone, telemóvel, fone | cpf, passaporte | cartão | é',
  Russian: `пароль | ключ, токен | телефон, тел., мобильный, звоните | паспорт, снилс, инн | карта, карты | это`,
  Indonesian:
    'kata sandi, sandi, kata laluan | kunci | telepon, telp, ponsel, no hp, no. hp, nomor hp | nik, ktp, npwp, paspor | kartu | adalah',
  Urdu: 'پاس ورڈ, پاسورڈ | ٹوکن | فون, موبائل | شناختی کارڈ, پاسپورٹ | کارڈ | ہے',
  German: `passwort, kennwort | schlüssel | telefon, telefonnummer, handy, handynummer, rufnummer, mobilnummer, mobil |
    steuer-id, steuernummer, steueridentifikationsnummer, personalausweis, personalausweisnummer, ausweisnummer,
    sozialversicherungsnummer, reisepass, passnummer | karte, kreditkarte, kartennummer | ist, lautet`,
  Japanese: `パスワード, 暗証番号 | キー, トークン | 電話, 携帯, 連絡先 | マイナンバー, 個人番号, パスポート, 旅券番号, 免許証 | カード | は, が, を`,
  Marathi: 'संकेतशब्द, परवलीचा शब्द | टोकन | दूरध्वनी, भ्रमणध्वनी, मोबाईल | आधार, पॅन | कार्ड | आहे',
  Vietnamese:
    'mật khẩu, mat khau | khóa | điện thoại, dien thoai, sđt, sdt | cccd, cmnd, căn cước, hộ chiếu | số thẻ | là',
  Telugu: 'పాస్‌వర్డ్, పాస్వర్డ్, సంకేతపదం | టోకెన్ | ఫోన్, మొబైల్ | ఆధార్ | కార్డ్ |',
  Turkish: `şifre, şifrem, şifresi, şifreniz, sifre, parola, parolam | anahtar, anahtarı | telefon, telefonu, telefonum |
    kimlik, tckn, pasaport | kart |`,
  Tamil: 'கடவுச்சொல் | டோக்கன் | தொலைபேசி, கைபேசி, அலைபேசி, மொபைல் | ஆதார் | அட்டை |',
  Korean: `비밀번호, 패스워드, 암호, 비번 | 토큰, 키 | 전화, 휴대폰, 핸드폰, 연락처 | 주민등록, 주민번호, 여권 | 카드 | 는, 은, 가`,
  Italian: `parola d'ordine | chiave | telefono, cellulare | codice fiscale, carta d'identità, passaporto | carta | è`,
  Persian: 'رمز عبور, گذرواژه, پسورد | کلید, توکن | تلفن, موبایل, شماره تماس | کد ملی, گذرنامه | کارت | است',
  Thai: 'รหัสผ่าน | โทเค็น | โทร, มือถือ | บัตรประชาชน, เลขประจำตัว | บัตรเครดิต | คือ',
  Hausa: 'kalmar sirri | | lambar waya | lambar shaida | |',
  Swahili: 'nenosiri, nywila | | simu | kitambulisho | kadi | ni',
  Polish: 'hasło, haslo | klucz | telefon, telefonu | pesel, paszport | karty | to',
  Dutch: 'wachtwoord | sleutel | telefoon, telefoonnummer | bsn, burgerservicenummer, paspoort | kaartnummer |',
};

export function labelsOf(kind: LabelKind): string[] {
  const cells = Object.values(LANGUAGES).map((row) => row.split('|')[COLUMNS.indexOf(kind)] ?? '');
  const labels = cells.flatMap((cell) => cell.split(',')).map((label) => label.trim());
  return [...new Set(labels.filter(Boolean).flatMap((label) => [label.normalize('NFC'), label.normalize('NFD')]))];
}

/** The `i` flag knows no letter case in a byte string beyond ASCII, so the usual spellings are listed. */
function spellings(label: string): string[] {
  if (toByteString(label) === label) return [label];
  return [label, label.toUpperCase(), label.charAt(0).toUpperCase() + label.slice(1)].map(toByteString);
}

/** Look-behinds read from right to left, so labels that end alike share their ending and are ruled out together. */
function byEnding(labels: readonly string[], isWordStart = false): string {
  const heads = new Map<string, string[]>();
  for (const label of labels) heads.set(label.slice(-1), [...(heads.get(label.slice(-1)) ?? []), label.slice(0, -1)]);
  const branches = [...heads].map(([last, rest]) => {
    if (last === '') return isWordStart ? '(?<![a-z])' : '';
    return byEnding(rest, /[a-z]/i.test(last)) + escapeRegExp(last);
  });
  return branches.length === 1 ? (branches[0] as string) : `(?:${branches.join('|')})`;
}

/** The source of a look-behind's part that matches a label. */
export function labelPattern(kind: LabelKind): string {
  const labels = labelsOf(kind).flatMap(spellings);
  const ascii = byEnding(labels.filter((label) => label.slice(-1) <= '~'));
  return `(?:${ascii}|${byEnding(labels.filter((label) => label.slice(-1) > '~'))}(?<=[\\x80-\\xbf]))`;
}
