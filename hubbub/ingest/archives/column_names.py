"""The column names that exporters use for each field of a post."""

import re

from hubbub.fileio.table import normalize_column_name

# In order of preference. Case, spaces and punctuation are ignored.
_FIELD_NAMES = {
    "text": """full_text rawContent text tweet_text content tweet body tweet_content post_text
        OriginalTweet message post Embedded_text status_text renderedContent tweets SentimentText
        ttext текст сообщение Inhalt Beitrag textOriginal comment_text comment_body comment selftext
        record.text textDisplay comments Hit_Sentence Kommentartext Kommentar комментарий""",
    "id": """id_str tweet_id_str tweet_id status_id comment_id Kommentar-ID post_id twitid tweet.id
        rest_id id ids uri post_uri Imported_ID message_id cid""",
    "date": """created_utc timestamp_utc date_unixtime time_parsed tweet_created_at created_at
        tweet_created posted_at tweet_date tweet_time datetime date_created created tweetcreatedts
        post_date TweetAt published_at unix_timestamp timestamp date timestamp_ms published
        publish_date tweet_timestamp created_date post_time date_utc creation_date
        Tweet_Posted_Time_UTC Tweet_Date_UTC tdate UTC time дата Datum record.createdAt""",
    "time": "time время Uhrzeit Zeit",
    "author": """user.screen_name screen_name author.username user.username author.handle
        user_screen_name from_user username handle author user_handle account.acct user tname
        author_name name автор пользователь Autor Nutzer from_user_name Vertex_1 from sender""",
    "followers": """author.public_metrics.followers_count user.followers_count followers_count
        user_followers followers follower_count author_followers author.followers_count
        author_follower_count user_follower_count account.followers_count
        public_metrics.followers_count num_followers n_followers number_of_followers total_followers
        follower tfoll подписчики""",
    "lang": """lang language tweet_language tweet_lang language_guess язык Sprache langs
        record.langs language_code""",
    "url": """tweet_url status_url permalink comment_url url link post_url twitterUrl Tweet_Link
        Twitter_Page_for_Tweet""",
    "platform": "platform network social_network Plattform платформа",
    "is_repost": """is_repost is_retweet tweet_type post_type sourcetweet_type Thread_Entry_Type
        Engagement_Type Relationship retweet reference_type referenced_tweets.type type""",
    "repost_of": """repost_of referenced_tweets.retweeted.id retweeted_status.id_str
        retweeted_status.id retweet_status_id retweeted_status_id retweeted_tweet_id retweet_tweetid
        retweet_id reweet_id retweeted_id Twitter_Retweet_of X_Repost_of""",
    "likes": """likes like_count likes_count favorite_count public_metrics.like_count favorites
        favourite_count favourites_count favourites nlikes num_likes tweet_likes Twitter_Likes
        X_Likes comment_likes votes upvotes лайки""",
    "reposts": """reposts repost_count reposts_count retweet_count retweets_count retweets
        public_metrics.retweet_count reblogs_count nretweets Twitter_Retweets X_Reposts shares
        share_count forwards репосты""",
    "replies": """replies reply_count replies_count public_metrics.reply_count nreplies
        Twitter_Reply_Count X_Replies totalReplyCount num_comments comms_num comment_count
        comments_count comments""",
}
# Used where present. The user cannot assign these.
_AUXILIARY_NAMES = {
    "long_text": "extended_tweet.full_text note_tweet.text",
    "title": "title post_title",
    "original_text": """retweeted_status.extended_tweet.full_text retweeted_status.full_text
        retweeted_status.text retweet_text sourcetweet_text""",
    "original_author": """retweet_screen_name reweet_screen_name retweeted_screen_name
        retweeted_user retweeted_username""",
    "referenced_id": "sourcetweet_id retweet_or_quote_id referenced_tweets.id",
    "original": "retweeted_status retweetedTweet",
    "extended": "extended_tweet",
    "profile": "user author",
    "versions": "edit_history_tweet_ids",
    "references": "referenced_tweets",
    "zone": "timezone",
    "source": "source_type Page_Type source domain site",
    "submission_id": "link_id submission_id post_id",
    "parent_id": "parent_id",
    "score": "score ups comment_score",
    "video_id": "video_id",
    "visibility": "visibility",
    # These identify the exporter, and so the escaping of the texts.
    "twarc": "__twarc.version __twarc.url referenced_tweets.retweeted.id",
    "hubbub": "p_negative",
}


def _normalize_names(names_by_field: dict[str, str]) -> dict[str, list[str]]:
    return {
        field: [normalize_column_name(name) for name in names.split()]
        for field, names in names_by_field.items()
    }


FIELD_NAMES = _normalize_names(_FIELD_NAMES)
AUXILIARY_NAMES = _normalize_names(_AUXILIARY_NAMES)
FIELDS = tuple(FIELD_NAMES)

# A column that is not listed above is a candidate if its normalized name matches.
FIELD_PATTERNS = {
    "text": re.compile(
        r"text|content|body|message|comment|caption|tweet|post|review|snippet|текст"
    ),
    "id": re.compile(r"(?:tweet|status|post|comment|message)(?:id|uri)|^(?:external|unique)id"),
    "date": re.compile(r"date|time|created|published|posted|zeit|datum|дата|fecha"),
    "author": re.compile(r"screenname|handle|username|shortname|nick|author(?:display)?(?:name)?$"),
    "followers": re.compile(r"follower|subscriber|seguidores|abonn|подписчик"),
    "url": re.compile(r"url|link"),
}
# Names that describe another post, or a value derived from a field.
OTHER_POST = re.compile(
    r"retweet|reweet|^rt|repost|quote|repl(?:y|ied)|parent|root|original|^to(?!tal)"
    r"|sourcetweet|mention(?:ed|s)|conversation|thread|pinned|subreddit|video|media(?!post)"
)
PROFILE = re.compile(r"user|author|account|profile|description|bio|location|channel|joined")
COLLECTION_METADATA = re.compile(
    r"collect|retriev|scrap|index|updat|edit|crawl|fetch|added|zone|twarc|clean|token|translat"
)
DERIVED_COUNT = re.compile(r"rate|ratio|gain|growth|log|norm|scaled|fast|per(?:day|cent)")

# Well-known files without a header: a pattern for a row joined with NULs, and the column indexes.
HEADERLESS_LAYOUTS = {
    "RuTweetCorp": (
        re.compile(r"[^\0]+\0\d[\d.,\s]{8,12}(\0[^\0]*){2}\0\W?[01][-.0)]*(\0[^\0]*){7}\0?"),
        {"id": 0, "date": 1, "author": 2, "text": 3, "followers": 9},
    ),
    "Sentiment140": (
        re.compile(r"[024](\.0)?\0[^\0]+\0\w{3} \w{3} [^\0]+\d{4}(\0[^\0]*){3}\0?"),
        {"id": 1, "date": 2, "author": 4, "text": 5},
    ),
}
