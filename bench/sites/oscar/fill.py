"""Each article is sold in two forms, each described in a sentence or two. The products are the true pages."""

import random
import textwrap
from decimal import Decimal
from html import escape

from articles import articles, write_truth
from oscar.apps.catalogue.categories import create_from_breadcrumbs
from oscar.apps.catalogue.models import Product, ProductClass
from oscar.apps.partner.models import Partner

chance = random.Random(1)
partner = Partner.objects.create(name="Warehouse")
forms = [ProductClass.objects.create(name=name) for name in ("Paperback", "Hardback", "Audiobook")]

for article in articles(60):
    category = create_from_breadcrumbs(f"{article.category} > {chance.choice(['Beginners', 'Experts'])}")
    for form in chance.sample(forms, 2):
        description, *reviews = chance.choices(article.paragraphs, k=chance.choice([1, 1, 2, 3]))
        product = Product.objects.create(
            product_class=form,
            title=f"{article.title} ({form.name})",
            description=f"<p>{escape(textwrap.shorten(description, 200, placeholder='.'))}</p>",
            upc=str(chance.randrange(10**11, 10**12)),
        )
        product.categories.add(category)
        product.stockrecords.create(
            partner=partner,
            partner_sku=product.upc,
            price=Decimal(chance.randrange(500, 8000)) / 100,
            num_in_stock=chance.randrange(1, 30),
        )
        for number, review in enumerate(reviews, 1):
            product.reviews.create(
                name=f"reader{number}",
                email=f"reader{number}@example.org",
                score=chance.randint(1, 5),
                title=textwrap.shorten(review, 40, placeholder=""),
                body=textwrap.shorten(review, 200, placeholder="."),
            )
write_truth(product.get_absolute_url() for product in Product.objects.all())
